// The search box and the menus.
import { html } from "./dom.js";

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
