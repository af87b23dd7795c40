// Mouse, touch and keyboard on the canvas.

export const KEYS =
  "Arrows select, N and P step through, Enter opens, Esc clears and then leaves. " +
  "Shift+arrows pan, + and - zoom, F fits.";
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const CELL = ".jp-Cell, .marimo-cell";

export function listen(root, canvas, actions) {
  listenOnCanvas(canvas, actions);
  // A notebook would take any letter as a command, so it gets only the keys that save and run.
  root.addEventListener("keydown", (event) => {
    const withControl = event.ctrlKey || event.metaKey;
    const saves = withControl && event.key.toLowerCase() === "s";
    const runs = event.key === "Enter" && (withControl || event.shiftKey || event.altKey);
    root.toggleAttribute("data-lm-suppress-shortcuts", !saves && !runs);
    // Jupyter runs the cell that has the focus.
    if (runs) cellOf(event)?.focus({ preventScroll: true });
    else if (!saves) event.stopPropagation();
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    if (actions.clear()) return;
    event.target.blur();
    cellOf(event)?.focus({ preventScroll: true });
  });
  // On a click, Jupyter would move the focus to the cell.
  for (const type of ["keypress", "keyup", "mousedown", "focusin", "focusout"]) {
    root.addEventListener(type, (event) => event.stopPropagation());
  }
}

// The path of an event also leads out of the shadow root in which marimo puts a widget.
const cellOf = (event) => event.composedPath().find((element) => element.matches?.(CELL));

function listenOnCanvas(canvas, { select, open }) {
  const surface = canvas.element;
  let drag = null;
  let lastPressed = null;

  surface.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    lastPressed = canvas.nodes[event.target.closest("[data-index]")?.dataset.index];
    drag = { x: event.clientX, y: event.clientY, node: lastPressed, moved: false };
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
    if (!drag.moved && Math.hypot(dx, dy) < 4) return;
    Object.assign(drag, { x: event.clientX, y: event.clientY, moved: true });
    if (drag.node) canvas.move(drag.node, dx, dy);
    else canvas.pan(dx, dy);
  });
  surface.addEventListener("pointerup", () => {
    surface.focus({ preventScroll: true });
    if (drag && !drag.moved) select(drag.node?.index ?? null);
    drag = null;
  });
  surface.addEventListener("pointercancel", () => (drag = null));
  surface.addEventListener("dblclick", () => lastPressed && open(lastPressed.index));

  surface.addEventListener(
    "wheel",
    (event) => {
      // Until the canvas is clicked, the wheel scrolls the notebook past it.
      if (!event.ctrlKey && !surface.matches(":focus")) return;
      event.preventDefault();
      const { left, top } = surface.getBoundingClientRect();
      const pixels = event.deltaY * (event.deltaMode ? 20 : 1);
      canvas.zoomBy(Math.exp(-pixels / 400), event.clientX - left, event.clientY - top);
    },
    { passive: false },
  );

  const step = (by) => {
    const nodes = canvas.inFocus;
    const at = nodes.findIndex((node) => node.index === canvas.selected);
    if (nodes.length) select(nodes.at((Math.max(at, Math.min(-by, 0)) + by) % nodes.length).index);
  };
  const commands = {
    n: () => step(1),
    p: () => step(-1),
    f: () => canvas.fit(),
    "+": () => canvas.zoomBy(1.3),
    "=": () => canvas.zoomBy(1.3),
    "-": () => canvas.zoomBy(1 / 1.3),
    enter: () => canvas.selected !== null && open(canvas.selected),
  };
  surface.addEventListener("keydown", (event) => {
    const [direction, command] = [DIRECTIONS[event.key], commands[event.key.toLowerCase()]];
    const isModified = event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");
    if (isModified || !(direction || command)) return;
    event.preventDefault();
    if (command) command();
    else if (event.shiftKey) canvas.pan(-60 * direction[0], -60 * direction[1]);
    else if (canvas.selected === null) step(1);
    else select(nearest(canvas.inFocus, canvas.nodes[canvas.selected], direction).index);
  });
}

function nearest(nodes, from, [dx, dy]) {
  const cost = (node) => {
    const [x, y] = [node.x - from.x, node.y - from.y];
    const ahead = x * dx + y * dy;
    return ahead > 0 ? ahead + 2 * Math.abs(x * dy - y * dx) : Infinity;
  };
  return nodes.reduce((best, node) => (cost(node) < cost(best) ? node : best), from);
}
