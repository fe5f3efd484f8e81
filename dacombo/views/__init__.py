"""The letters of [v : e : g : p]. To add one, write a `View` and name it in `VIEWS`."""

from dacombo.config import Settings
from dacombo.core.errors import check_choice
from dacombo.views.base import View
from dacombo.views.bow import BagOfWords
from dacombo.views.doc2vec import Doc2Vec
from dacombo.views.encoder import Pretrained
from dacombo.views.svd import Svd

VIEWS: dict[str, type[View]] = {view.name: view for view in (BagOfWords, Doc2Vec, Svd, Pretrained)}


def chosen_views(settings: Settings) -> list[type[View]]:
    """The views that these settings ask for, in the order of their blocks."""
    for name in settings.views:
        check_choice("view", name, [name for name, view in VIEWS.items() if not view.switch])
    return [
        view
        for name, view in VIEWS.items()
        if (getattr(settings, view.switch) if view.switch else name in settings.views)
    ]
