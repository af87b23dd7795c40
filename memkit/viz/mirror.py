"""A stand-in for a tree of ipywidgets in marimo, which can show only an anywidget."""

from pathlib import Path

import anywidget
import ipywidgets
import traitlets

from memkit.graph.records import Json


class Mirror(anywidget.AnyWidget):
    """Draws boxes, checkboxes, buttons and HTML, and passes each click on to the real widget."""

    _esm = Path(__file__).with_name("mirror.js").read_text(encoding="utf-8")
    tree = traitlets.Dict().tag(sync=True)

    def __init__(self, root: ipywidgets.Widget) -> None:
        self._root = root
        self._widgets: dict[str, ipywidgets.Widget] = {}
        super().__init__(tree=self._described(root))
        self.on_msg(self._on_click)

    def _on_click(self, _mirror: object, message: Json, _buffers: object) -> None:
        widget = self._widgets[message["key"]]
        if isinstance(widget, ipywidgets.Button):
            widget.click()
        else:
            widget.value = message["checked"]
        self.tree = self._described(self._root)

    def _described(self, widget: ipywidgets.Widget, key: str = "") -> Json:
        self._widgets[key] = widget
        return {
            "key": key,
            "kind": type(widget).__name__,
            "label": getattr(widget, "description", None),
            "value": getattr(widget, "value", None),
            "children": [
                self._described(child, f"{key}/{index}")
                for index, child in enumerate(getattr(widget, "children", ()))
                if child.layout.display != "none"
            ],
        }
