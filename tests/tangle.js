// What misleads in a picture, measured from what the browser has drawn.
(view) => {
  const nodes = [...view.querySelectorAll(".mk-node:not(.mk-off, .mk-faded:not(.mk-named))")];
  const boxes = nodes.map((node) => node.querySelector("path").getBoundingClientRect());
  const away = (box, { x, y }) => Math.max(box.left - x, x - box.right, box.top - y, y - box.bottom);
  const probe = document.createElementNS("http://www.w3.org/2000/svg", "path");
  let [lines, behind] = [0, 0];
  for (const path of view.querySelectorAll(".mk-edges:not(.mk-faded) .mk-lines")) {
    const toScreen = path.getScreenCTM();
    for (const line of path.getAttribute("d").match(/M[^M]+/g)) {
      probe.setAttribute("d", line);
      const length = probe.getTotalLength();
      const steps = Math.ceil((length * toScreen.a) / 3) + 1;
      const points = Array.from({ length: steps + 1 }, (_, n) => probe.getPointAtLength((length * n) / steps).matrixTransform(toScreen));
      const ends = [points[0], points.at(-1)].map((end) => boxes.reduce((a, b) => (away(b, end) < away(a, end) ? b : a)));
      lines++;
      behind += boxes.some((box) => !ends.includes(box) && points.some((point) => away(box, point) < 0));
    }
  }
  const named = nodes.filter((node) => node.matches(".mk-named:not(.mk-folded)"));
  const texts = named.map((node) => [...node.querySelectorAll("tspan")].map((row) => row.textContent).join(" "));
  const alike = texts.filter((text, at) => texts.indexOf(text) !== at);
  return { lines, behind, alike, unnamed: view.querySelectorAll(".mk-node.mk-hit:not(.mk-named)").length };
}
