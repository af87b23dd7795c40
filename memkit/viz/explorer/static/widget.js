// The view in a notebook: Python answers every action.
import { View } from "./view.js";

function render({ model, el }) {
  const tell = (action) => (index) => model.send({ action, index });
  const view = new View(el, { select: tell("select"), open: tell("open"), suggest: tell("suggest") });
  const setters = { drawing: "setDrawing", state: "setState", selection: "setSelection" };
  for (const [trait, setter] of Object.entries(setters)) {
    const update = () => view[setter](model.get(trait));
    model.on(`change:${trait}`, update);
    update();
  }
  return () => view.resizes.disconnect();
}

export default { render };
