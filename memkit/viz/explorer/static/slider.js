// The slider that shows the memory as it stood on a day, and says what it cannot know.
import { html, plural } from "./dom.js";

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
