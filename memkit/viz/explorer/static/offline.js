// search_nodes and open_nodes for the exported page, which has no Python behind it.
// The browser tests hold these answers to Python's.

const UNSAFE = /[\p{Cc}\p{Cs}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

const visible = (text) => text.replace(UNSAFE, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export class OfflineMemory {
  constructor(data) {
    Object.assign(this, data);
    this.defined = new Set(data.entities.map((entity) => entity.name));
    this.fields = data.entities.map((e) =>
      [e.name, e.entityType, ...e.observations].map((text) => text.toLowerCase()),
    );
  }

  search(query) {
    const needle = query.toLowerCase();
    return this.entities.filter((_, row) => this.fields[row].some((text) => text.includes(needle)));
  }

  named(names) {
    const wanted = new Set(names);
    return this.entities.filter((entity) => wanted.has(entity.name));
  }

  // What the view shows after a search or a lookup, and the nodes opened since.
  state({ query, lookup, opened, server, types }) {
    const first = lookup ? [this.named(lookup)] : query ? [this.search(query)] : [];
    const calls = [...first, ...opened.map((name) => this.named([name]))];
    const state = { types, advice: [], tries: [] };
    if (!calls.length) return { ...state, status: `${this.headline}. Type a query, or click a node.` };
    if (query && !calls[0].length) {
      const words = [...new Set(query.match(/[\p{L}\p{N}]+/gu))].slice(0, 12);
      state.advice = ["Nothing contains this exact text. Relation types are never searched."];
      state.tries = words.map((word) => [word, this.search(word).length]).filter(([, hits]) => hits);
    }
    return { ...state, ...this.#seenAfter(calls, server) };
  }

  detail(index, query) {
    if (index === null) return {};
    const [name, entities] = [this.names[index], this.named([this.names[index]])];
    const pattern = new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
    const pieces = (text) => (query ? text.split(pattern) : [text]).map(visible);
    return {
      index,
      name: pieces(name),
      type: entities.length ? pieces(entities[0].entityType) : null,
      observations: entities.flatMap((entity) => entity.observations).map(pieces),
    };
  }

  #seenAfter(calls, server) {
    const { boundary, style } = this.releases[server];
    const cost = (records) => records.reduce((sum, r) => sum + r.costs[style], records.length && this.openedList);
    const nodes = new Map(calls.flat().map((entity) => [entity.name, "hit"]));
    const [touched, returned] = [new Set(), new Set()];
    let tokens = 0;
    for (const entities of calls) {
      const hits = new Set(entities.map((entity) => entity.name));
      const near = this.relations.filter((r) => hits.has(r.from) || hits.has(r.to));
      const sent = near.filter((r) => boundary || (hits.has(r.from) && hits.has(r.to)));
      near.forEach((relation) => touched.add(relation));
      sent.forEach((relation) => returned.add(relation));
      tokens += Math.round((this.emptyReply + cost(entities) + cost(sent)) / 100);
    }
    for (const name of [...returned].flatMap((r) => [r.from, r.to])) {
      if (!nodes.has(name)) nodes.set(name, this.defined.has(name) ? "outside" : "missing");
    }
    const roles = { nodes: {}, edges: {} };
    const edges = new Map();
    for (const r of touched) {
      const kind = nodes.get(r.from) === nodes.get(r.to) ? "inside" : "boundary";
      roles.edges[r.edge] = returned.has(r) ? kind : "hidden";
      edges.set(JSON.stringify([r.from, r.to, r.relationType]), roles.edges[r.edge]);
    }
    this.names.forEach((name, index) => (roles.nodes[index] = nodes.get(name)));
    const tally = (table, role) =>
      [...table.values()].filter((value) => value === role).length.toLocaleString("en");
    const list = (table, ...names) => names.map((role) => `${tally(table, role)} ${role}`).join(", ");
    const status =
      `Model of ${server}: ${tally(nodes, "hit")} returned, ${list(nodes, "outside", "missing")}. ` +
      `Relations: ${list(edges, "inside", "boundary", "hidden")}. ` +
      `An estimated ${plural(tokens, "token")} in ${plural(calls.length, "call")}.`;
    return { roles, status };
  }
}
