// What a person can see of the result in a view, measured on the screen and not from its layout.
(view) => {
  const all = (selector) => [...view.querySelectorAll(selector)];
  const boxes = (selector) => all(selector).map((e) => e.getBoundingClientRect()).filter((box) => box.width);
  const frame = view.querySelector(".mk-canvas").getBoundingClientRect();
  const holds = (box, x, y) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
  const isCut = (box) => !holds(frame, box.left, box.top) || !holds(frame, box.right, box.bottom);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const nodes = boxes(".mk-node:not(.mk-faded) path");
  const covers = boxes(".mk-node path, .mk-labels text");

  // The longest stretch of a curve that is on the canvas and under no node or label, in pixels.
  function longestRun(d, toScreen) {
    const line = document.createElementNS("http://www.w3.org/2000/svg", "path");
    line.setAttribute("d", `M${d}`);
    const length = line.getTotalLength();
    let [longest, run, last] = [0, 0, null];
    for (let t = 0; t <= 1; t += 1 / 200) {
      const { x, y } = line.getPointAtLength(t * length).matrixTransform(toScreen);
      const shows = holds(frame, x, y) && !covers.some((box) => holds(box, x, y));
      run = shows && last ? run + Math.hypot(x - last.x, y - last.y) : 0;
      [longest, last] = [Math.max(longest, run), shows ? { x, y } : null];
    }
    return longest;
  }
  const runs = all(".mk-edges:not(.mk-faded) .mk-lines").flatMap((path) =>
    path.getAttribute("d").split("M").slice(1).map((d) => longestRun(d, path.getScreenCTM())),
  );
  const [titles, shapes] = [boxes(".mk-titles text"), boxes(".mk-node path")];
  return {
    underTitles: [...titles, ...shapes].filter((a) => titles.some((b) => a !== b && meet(a, b))).length,
    nodes: nodes.filter((box) => !isCut(box)).length,
    folds: all(".mk-node.mk-folded text").map((text) => parseInt(text.textContent)),
    named: boxes(".mk-named:not(.mk-faded) path").length,
    covered: nodes.filter((a) => nodes.some((b) => a !== b && meet(a, b))).length,
    relations: runs.filter((run) => run >= 12).length,
    cut: boxes(".mk-named path, .mk-labels text, .mk-titles text").filter((box) => meet(box, frame) && isCut(box)).length,
  };
}
