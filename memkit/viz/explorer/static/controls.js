// What the user acts with: the search box and menus, the slider of days, the mouse and the keys.
import { html, plural } from "./shapes.js";

const SEVERAL = "several";

export class Controls {
  constructor({ releases, types, searches }, ask) {
    const menu = (options, choose) => {
      const items = options.map(([value, text]) => html("option", { value }, text));
      return html("select", { change: ({ target }) => choose(target.value) }, ...items);
    };
    const input = () => ask({ query: this.box.value });
    this.box = html("input", { type: "text", placeholder: "what the agent would ask", input });
    this.search = menu(searches, (search) => ask({ search }));
    this.release = menu(releases.map((version) => [version, version]), (server) => ask({ server }));
    this.type = menu([["", "all"], ...types.entries()], (key) => ask({ types: key ? [Number(key)] : [] }));
    // Python may choose several types, which no entry of the menu stands for.
    this.type.append(html("option", { value: SEVERAL, hidden: "" }, SEVERAL));
    const labelled = (text, field) => {
      field.setAttribute("aria-label", text);
      return html("label", {}, text, field);
    };
    this.element = html(
      "div",
      { class: "mk-controls" },
      labelled("Search", this.box),
      ...(searches.length > 1 ? [labelled("Method", this.search)] : []),
      labelled("Release", this.release),
      labelled("Type", this.type),
    );
  }

  show({ query, search, server, types, opened }) {
    if (this.box.value !== query) this.box.value = query;
    this.search.value = search;
    this.release.value = server;
    // Ranking is memkit's own, so a release has a say only in the nodes that are opened after it.
    this.release.disabled = search !== "exact" && !opened.length;
    this.release.title = this.release.disabled ? "Ranked search is the same for every release." : "";
    this.type.value = types.length > 1 ? SEVERAL : types.join();
  }
}

// Shows the memory as it stood on a day, and says what it cannot know.
export class Slider {
  // `days` are the days on which lines were learned, each with their number.
  constructor({ days, undated }, ask) {
    Object.assign(this, { days, undated });
    const last = days.length - 1;
    // The day follows the thumb at once, since no answer may be drawn until it rests.
    const input = ({ target: { valueAsNumber: at } }) => {
      const day = at < last ? days[at][0] : null;
      this.show(day);
      ask({ day });
    };
    this.range = html("input", { type: "range", min: 0, max: last, "aria-label": "As of", input });
    this.day = html("strong");
    this.caveat = html("span");
    this.element = html("div", { class: "mk-time" }, html("label", {}, "As of", this.range, this.day), this.caveat);
  }

  show(day) {
    const { days, undated, range } = this;
    const linesOf = (some) => some.reduce((sum, [, lines]) => sum + lines, 0);
    const later = days.filter(([each]) => day !== null && each > day);
    this.element.hidden = days.length < 2 && day === null;
    range.value = days.length - 1 - later.length;
    range.ariaValueText = this.day.textContent = day ?? "now";
    const kept = undated ? `Keeps ${plural(undated, "undated line")}, which may be later too. ` : "";
    this.caveat.textContent =
      day === null
        ? `${linesOf(days).toLocaleString("en")} of ${plural(linesOf(days) + undated, "line")} have a date.`
        : `Hides ${plural(linesOf(later), "later line")}. ${kept}Relations have no dates, and deleted lines are not shown.`;
  }
}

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
  let lastPressed, pressedBefore;
  const nodeAt = (event) => canvas.nodes[event.target.closest("[data-index]")?.dataset.index];
  const pointAt = (node) => node !== canvas.pointed && canvas.pointAt(node);

  surface.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    [pressedBefore, lastPressed] = [lastPressed, nodeAt(event)];
    drag = { x: event.clientX, y: event.clientY, node: lastPressed, moved: false };
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!drag) return pointAt(nodeAt(event) ?? null);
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
  surface.addEventListener("pointerleave", () => pointAt(null));
  // A fold opens on the first click, which may put another node under the second.
  surface.addEventListener("dblclick", () => lastPressed && lastPressed === pressedBefore && open(lastPressed.index));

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
    pointAt(null);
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
