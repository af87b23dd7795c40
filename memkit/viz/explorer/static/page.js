// The view in an exported page, with controls of its own.
import { html } from "./dom.js";
import { OfflineMemory } from "./offline.js";
import { View } from "./view.js";

const memory = new OfflineMemory(JSON.parse(document.getElementById("memory").textContent));
const now = memory.start;
let shown;

function change(values) {
  Object.assign(now, values);
  searchBox.value = now.query;
  shown = memory.state(now);
  if (memory.partial) shown.status += ` Only ${memory.names.length} nodes are drawn.`;
  view.setState(shown);
  select(now.selected);
}

function select(index) {
  now.selected = index;
  view.setSelection(memory.detail(index, now.query));
}

function ask(query) {
  change({ query, lookup: null, opened: [] });
}

function menu(label, options, value, choose) {
  const items = options.map(([key, text]) => html("option", { value: key }, text));
  const field = html("select", { change: () => choose(field.value) }, ...items);
  field.value = value;
  return html("label", {}, label, field);
}

const searchBox = html("input", { type: "search", input: () => ask(searchBox.value) });
const releases = Object.keys(memory.releases).map((version) => [version, version]);
const types = [["", "all"], ...memory.types.entries()];
document.body.append(
  html(
    "div",
    { class: "mk-controls" },
    html("label", {}, "Search", searchBox),
    menu("Release", releases, now.server, (server) => change({ server })),
    menu("Type", types, now.types.join(), (key) => change({ types: key ? [Number(key)] : [] })),
  ),
);
const view = new View(document.body, {
  select,
  open: (index) => change({ opened: [...new Set([...now.opened, memory.names[index]])] }),
  suggest: (index) => ask(shown.tries[index][0]),
});
view.setDrawing(memory.drawing);
change({});
