// The side panel. It shows the selection if there is one, else the hits, else topics and hubs.
// Every entity can be reached from its lists, whether or not the canvas draws it.
// It is one stop for Tab, and the arrow keys move within it.
import { html, plural } from "./shapes.js";

// Lists start with one short page, which keeps typing quick.
const [FIRST_ROWS, MORE_ROWS] = [25, 1000];
// Where a long name may wrap: after separators, and between the humps of camelCase.
const BREAKS = /(?<=[_/:.])(?=\p{L})|(?<=\p{Ll})(?=\p{Lu})/u;
const ROLE_NOTES = {
  outside: "The reply names this, but the agent has not read it.",
  faded: "The agent has not read this.",
};
const BASES = {
  log: "When a logged call added it",
  git: "When it was committed; it may have been learned before",
  field: "From a field of the line, or else of its entity",
  text: "As its text says",
};

const dated = (day, title = "") => (day ? html("time", { title }, day) : "");
const datedOnce = (day, text) => (text.includes(day) ? "" : dated(day));
const note = (...parts) => html("p", {}, ...parts);
const isReachable = (stop) => !stop.matches("details:not([open]) button");
const amount = (number) => html("small", {}, number.toLocaleString("en"));

export class Panel {
  element = html("aside", { class: "mk-panel", tabindex: 0, "aria-label": "Details. Arrow keys move within." });
  openGroups = new Set();
  // The observations whose related lines are open.
  openLines = new Set();
  // How many rows each list was extended to, by its name.
  lengths = new Map();
  // Where the user left the list for an entity's details.
  place = null;

  constructor(canvas, actions) {
    Object.assign(this, { canvas, actions });
    this.element.addEventListener("keydown", (event) => this.#step(event));
  }

  show(answer) {
    const { element, answer: before } = this;
    const hadFocus = element.matches(":focus-within");
    // If the element that has the focus is removed, Jupyter takes the focus, and then the keys.
    if (hadFocus) element.focus({ preventScroll: true });
    this.answer = answer;
    const question = (each) => JSON.stringify([each?.now.query, each?.now.search, each?.now.types]);
    const isNewList = question(before) !== question(answer);
    if (isNewList) Object.assign(this, { lengths: new Map(), place: null });
    else if (answer.detail && !before.detail) this.place = { top: element.scrollTop, node: answer.now.selected };

    const list = () => (answer.roles ? this.#result() : this.#overview());
    element.replaceChildren(...(answer.detail ? this.#selection() : list()));
    if (!isNewList && before.now.selected === answer.now.selected) return;
    const place = answer.detail ? null : this.place;
    element.scrollTop = place?.top ?? 0;
    const links = hadFocus && place ? element.querySelectorAll(`[data-node="${place.node}"]`) : [];
    [...links].find(isReachable)?.focus();
  }

  #overview() {
    const { nodes, drawing } = this.canvas;
    const shown = nodes.filter((node) => node.shown);
    const hubs = shown.filter((node) => node.hub);
    const row = (node) => [html("div", { class: "mk-row" }, this.#link(node), amount(node.edges.length))];
    // A name that no entity has is drawn beside a neighbour, but belongs to no topic.
    const members = (topic) => shown.filter((node) => node.topic === topic && node.type !== null);
    const topics = drawing.topics.map((title, topic) => this.#group(title, members(topic), row));
    const missing = this.#group("Defined nowhere", shown.filter((node) => node.type === null), row);
    return [
      ...this.answer.advice.map((sentence) => note(sentence)),
      html("h5", {}, "Topics"),
      ...topics,
      ...(missing ? [html("h5", {}, "Names in relations only"), missing] : []),
      ...(hubs.length ? [html("h5", {}, "Hubs, by number of relations"), this.#list("hubs", hubs, row)] : []),
    ];
  }

  #group(title, members, row) {
    if (!members.length) return "";
    const summary = html("summary", { tabindex: -1 }, title, amount(members.length));
    const group = html("details", {}, summary, this.#list(`group ${title}`, members, row));
    group.open = this.openGroups.has(title);
    summary.addEventListener("click", () => {
      if (this.openGroups.delete(title)) return;
      this.openGroups.add(title);
      this.actions.frame(members.map((node) => node.index));
    });
    return group;
  }

  #result() {
    const { nodes } = this.canvas;
    const { hits, advice, tries, ranked, now } = this.answer;
    const parts = advice.map((sentence) => note(sentence));
    const attempt = ([text, count], at) => this.#button(`${text} (${count})`, { suggestion: at });
    if (tries.length) parts.push(html("div", { class: "mk-tries" }, "Try ", ...tries.map(attempt)));
    if (ranked?.length) {
      parts.push(note(`Ranked search finds ${ranked.join(", ")}.`), this.#button("Rank instead", { search: "words" }));
    }
    const shown = hits.filter((hit) => nodes[hit.node].shown);
    if (shown.length < hits.length) {
      const text = `The type filter hides ${hits.length - shown.length} of ${hits.length} returned.`;
      parts.push(note(text), this.#button("Show all types", { types: [] }));
    }
    // A ranked line is the answer itself, so it is never cut.
    const quoted = ({ text, day }) =>
      html("p", { class: "mk-line" }, ...marked(now.search === "exact" ? excerpt(text) : text), datedOnce(day, text.join("")));
    // A matching type stands beside the name, and only if no line shows why it is a hit.
    const beside = (type) => html("small", { class: "mk-type" }, ...marked(type));
    const row = ({ node, type, lines, more }) => [
      html("div", { class: "mk-row" }, this.#link(nodes[node]), type && !lines.length ? beside(type) : ""),
      ...lines.map(quoted),
      more ? note(`and ${more.toLocaleString("en")} more`) : "",
    ];
    if (shown.length) parts.push(html("h5", {}, "Returned"), this.#list("hits", shown, row));
    for (const [role, title] of [["outside", "Named, not returned"], ["missing", "Defined nowhere"]]) {
      const named = nodes.filter((node) => node.shown && node.role === role);
      if (named.length) parts.push(html("h5", {}, title), this.#list(role, named, (node) => [this.#link(node)]));
    }
    return parts;
  }

  #selection() {
    const { nodes, drawing } = this.canvas;
    const { detail, roles, now } = this.answer;
    const node = nodes[now.selected];
    const parts = [this.#button("‹ Back", { selected: null }), html("h4", {}, ...marked(detail.name))];
    if (detail.type === null) {
      parts.push(note("Relations refer to this name, but no entity has it."));
    } else {
      parts.push(note(...marked(detail.type), ` · ${drawing.topics[node.topic]}`));
      if (roles && ROLE_NOTES[node.role]) parts.push(note(ROLE_NOTES[node.role]));
      if (!node.exists) parts.push(note(`All its observations were learned after ${now.day}.`));
      const returned = detail.lines.filter((line) => line.isReturned).length;
      if (returned) parts.push(note(`The ranked reply has ${returned} of its observations, marked below.`));
      if (detail.canOpen) parts.push(this.#button("Open it", { open: node.index }));
      const throughReturned = detail.lines.findLastIndex((line) => line.isReturned) + 1;
      const observations = this.#list(`lines ${node.index}`, detail.lines, (line) => this.#observation(line), throughReturned);
      observations.className = "mk-observations";
      parts.push(html("h5", {}, "Observations", amount(detail.lines.length)), observations);
      if (!drawing.findsLater) parts.push(note("In a memory this large, only memkit.related finds later lines."));
    }
    const relation = (edge) => {
      const isOutgoing = edge.source === node.index;
      const isHidden = roles?.edges[edge.index] === "hidden";
      return [
        html("span", { class: "mk-kind" }, isOutgoing ? `${edge.kind} → ` : `← ${edge.kind} `),
        this.#link(nodes[isOutgoing ? edge.target : edge.source]),
        isHidden ? html("small", { class: "mk-warning" }, "hidden") : "",
      ];
    };
    return [...parts, html("h5", {}, "Relations", amount(node.edges.length)), this.#list(`edges ${node.index}`, node.edges, relation)];
  }

  #observation({ text, isReturned, day, basis, later }) {
    const { nodes, drawing, selected } = this.canvas;
    const when = day ? dated(day, BASES[basis]) : drawing.days.length ? html("small", {}, "no date") : "";
    const line = html("div", { class: isReturned ? "mk-returned" : "" }, ...marked(text), when);
    if (!later.length) return [line];
    // Without both dates, only the place in the file says which line is later.
    const isSure = day && later.every((each) => each.day);
    const title = isSure ? "" : "Where a date is missing, the order is that of the file.";
    const summary = html("summary", { tabindex: -1, title }, `${plural(later.length, "related line")}, ${isSure ? "later" : "likely later"}`);
    const quoted = (each) =>
      html("p", { class: "mk-line" }, each.node === selected ? "" : this.#link(nodes[each.node]), each.text, datedOnce(each.day, each.text));
    const related = html("details", { class: "mk-later" }, summary, ...later.map(quoted));
    const key = `${selected} ${text.join("")}`;
    related.open = this.openLines.has(key);
    summary.addEventListener("click", () => this.openLines.delete(key) || this.openLines.add(key));
    return [line, related];
  }

  #button(text, change) {
    return html("button", { tabindex: -1, click: () => this.actions.ask(change) }, text);
  }

  #link(node) {
    const attributes = { class: "mk-link", tabindex: -1, "data-node": node.index, click: () => this.actions.select(node.index) };
    const link = html("button", attributes, ...node.name.split(BREAKS).flatMap((part) => [part, html("wbr")]));
    link.style.setProperty("--colour", node.colour);
    return link;
  }

  // A long list is rendered a page at a time. The first has at least `least` rows.
  #list(name, items, row, least = 0) {
    const list = html("ul");
    const extend = (from) => {
      const until = from ? from + MORE_ROWS : Math.max(FIRST_ROWS, least, this.lengths.get(name) ?? 0);
      if (from) this.lengths.set(name, until);
      list.append(...items.slice(from, until).map((item) => html("li", {}, ...row(item))));
      if (until >= items.length) return;
      const click = () => {
        extend(until);
        (more.nextSibling.querySelector("button") ?? this.element).focus();
        more.remove();
      };
      const more = html("li", {}, html("button", { tabindex: -1, click }, `Show more of ${items.length.toLocaleString("en")}`));
      list.append(more);
    };
    extend(0);
    return list;
  }

  #step(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    const stops = [...this.element.querySelectorAll("button, summary")].filter(isReachable);
    const next = stops[stops.indexOf(event.target) + by];
    // Past the last stop, the key scrolls.
    if (!next) return;
    next.focus();
    event.preventDefault();
  }
}

// About how many characters an excerpt shows before and after its first match.
const [BEFORE, AFTER] = [40, 110];
const words = new Intl.Segmenter(undefined, { granularity: "word" });

// A stored text comes in pieces, of which every second is a match.
const marked = (pieces) => pieces.map((text, at) => (at % 2 ? html("mark", {}, text) : text));

// The pieces around the first match, cut between words.
function excerpt(pieces) {
  const whole = pieces.join("");
  const wordAt = (offset) => words.segment(whole).containing(offset);
  const start = wordAt(pieces[0].length - BEFORE)?.index ?? 0;
  const last = wordAt(pieces[0].length + pieces[1].length + AFTER);
  const end = last ? last.index + last.segment.length : whole.length;
  const kept = [];
  for (let at = 0, offset = 0; at < pieces.length && offset < end; offset += pieces[at++].length) {
    kept.push(pieces[at].slice(Math.max(start - offset, 0), end - offset));
  }
  if (start) kept[0] = `…${kept[0].trimStart()}`;
  if (end < whole.length) kept.push(`${kept.length % 2 ? kept.pop().trimEnd() : ""}…`);
  return kept;
}
