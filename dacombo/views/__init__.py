"""The letters of [v : e : g : p]. To add one, write a `View` and name it here."""

from dacombo.views.base import View
from dacombo.views.bow import BagOfWords
from dacombo.views.doc2vec import Doc2Vec
from dacombo.views.encoder import Pretrained
from dacombo.views.svd import Svd

VIEWS: dict[str, type[View]] = {view.name: view for view in (BagOfWords, Doc2Vec, Svd, Pretrained)}

__all__ = ["VIEWS", "BagOfWords", "Pretrained", "View"]
