"""w: what the shipped lexicon of a text's language finds in it."""

import numpy as np

from dacombo.core.arrays import Floats, Singles
from dacombo.core.sparse import Block
from dacombo.knowledge.polarity import EMPHASIS
from dacombo.text.documents import Documents
from dacombo.views.base import View

_CLEAR_POLARITY = (0.2, 0.3)  # one plain word of opinion reaches this, and foreign text seldom does


class WordPolarity(View):
    name, switch = "polarity", "starter"

    def embed(self, documents: Documents) -> Singles:
        return documents.polarity

    def coverage(self, block: Block) -> Floats:
        assert isinstance(block, np.ndarray)
        clarity = np.minimum(abs(block[:, :EMPHASIS]).max(1), block[:, EMPHASIS])
        found: Floats = np.interp(clarity, _CLEAR_POLARITY, (0, 1))
        return found
