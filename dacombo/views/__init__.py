"""The letters of [v : e : g : w : p]. To add one, write a `View` and name it in `VIEWS`."""

from dacombo.config import Settings
from dacombo.core.errors import DacomboError, check_choice
from dacombo.views.base import View
from dacombo.views.bow import BagOfWords
from dacombo.views.doc2vec import Doc2Vec
from dacombo.views.encoder import Pretrained
from dacombo.views.polarity import WordPolarity
from dacombo.views.svd import Svd

VIEWS: dict[str, type[View]] = {
    view.name: view for view in (BagOfWords, Doc2Vec, Svd, WordPolarity, Pretrained)
}


def chosen_views(settings: Settings) -> list[type[View]]:
    """The views that these settings ask for, in the order of their blocks."""
    own = [view for view in settings.views if not isinstance(view, str)]
    for view in own:
        if not issubclass(view, View) or getattr(view, "name", "bow") in VIEWS:
            raise DacomboError(f"{view.__name__} must be a dacombo.View with a `name` of its own")
    for name in (view for view in settings.views if isinstance(view, str)):
        check_choice("view", name, [name for name, view in VIEWS.items() if not view.switch])
    return [
        view
        for name, view in VIEWS.items()
        if (getattr(settings, view.switch) if view.switch else name in settings.views)
    ] + own
