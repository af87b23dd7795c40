// The chooser in marimo: draws the tree of widgets that chooser.py sends.

function render({ model, el }) {
  const make = (tag, style, properties = {}, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.style.cssText = style;
    element.append(...children);
    return element;
  };
  const build = ({ key, kind, label, value, children }) => {
    const control = { name: key, onclick: ({ target }) => model.send({ key, checked: target.checked }) };
    switch (kind) {
      case "HTML":
        // Python has escaped the stored text in it, as it does for Jupyter.
        return make("div", "min-width: 0; font-size: 14px", { innerHTML: value });
      case "Button":
        return make("button", "padding: 2px 10px; border: 1px solid gray; border-radius: 4px", control, label);
      case "Checkbox": {
        const box = make("input", "margin-right: 6px", { ...control, type: "checkbox", checked: value });
        return make("label", "display: block; flex: none; min-width: 9em; padding: 3px 0", {}, box, label);
      }
      default:
        return make("div", kind === "HBox" ? "display: flex" : "", {}, ...children.map(build));
    }
  };
  const show = () => {
    const focused = el.querySelector(":focus")?.name;
    el.replaceChildren(build(model.get("tree")));
    el.querySelector(`[name="${focused}"]`)?.focus();
  };
  model.on("change:tree", show);
  show();
}

export default { render };
