// The view in an exported page. Its state is kept in the URL's fragment, so that a link or a
// reload shows the same thing.
import { OfflineMemory } from "./offline.js";
import { View, streamOf } from "./view.js";

const memory = new OfflineMemory(JSON.parse(document.getElementById("memory").textContent));
const view = new View(document.body, memory.drawing, ask);
// On another day the saved ranking gives way to a search, but it is still what was asked for.
let asked, answer, timer;

// Keystrokes pile up while a result is laid out. With `canWait`, only the last of them is drawn.
function show(now, canWait = false) {
  answer = memory.answer((asked = now));
  clearTimeout(timer);
  if (canWait) timer = setTimeout(() => view.show(answer));
  else view.show(answer);
}

function ask({ open, suggestion, ...change }) {
  const canWait = Boolean(streamOf(change));
  if (suggestion !== undefined) change.query = answer.tries[suggestion][0];
  if ("query" in change) change.search = "exact";
  // Choosing the saved ranking brings back its query and its day.
  if (change.search && change.search !== "exact") Object.assign(change, { query: memory.start.query, day: memory.start.day });
  if ("query" in change) Object.assign(change, { lookup: null, opened: [], selected: null });
  if (open !== undefined && memory.canOpen(answer.now, open)) change.opened = [...answer.now.opened, open];
  show({ ...asked, ...change }, canWait);
  history.replaceState(null, "", `#${toFragment(asked)}`);
}

// Names are written out, so that a link still works on a later export of the same memory.
function toFragment({ query, search, server, day, lookup, opened, selected, types }) {
  const named = (key, indices, names = memory.names) => indices.map((index) => [key, names[index]]);
  return new URLSearchParams([
    ["query", query],
    ["server", server],
    ...(search === "exact" ? [] : [["by", search]]),
    ...(day ? [["day", day]] : []),
    ...named("lookup", lookup ?? []),
    ...named("opened", opened),
    ...named("selected", selected === null ? [] : [selected]),
    ...named("type", types, memory.types),
  ]);
}

function fromFragment() {
  if (!location.hash) return memory.start;
  const fields = new URLSearchParams(location.hash.slice(1));
  const known = (key, names = memory.names) =>
    fields.getAll(key).map((name) => names.indexOf(name)).filter((index) => index >= 0);
  return {
    ...memory.start,
    query: fields.get("query") ?? "",
    server: Object.hasOwn(memory.releases, fields.get("server")) ? fields.get("server") : memory.start.server,
    search: fields.get("by") ?? "exact",
    day: fields.get("day")?.match(/^\d{4}-\d\d-\d\d$/)?.[0] ?? null,
    lookup: fields.has("lookup") ? known("lookup") : null,
    opened: known("opened"),
    selected: known("selected")[0] ?? null,
    types: known("type", memory.types),
  };
}

addEventListener("hashchange", () => show(fromFragment()));
show(fromFragment());
