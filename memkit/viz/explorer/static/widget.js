// The view in a notebook, where Python gives every answer.
import { View, streamOf } from "./view.js";

// Milliseconds without an answer before the view says so.
const PATIENCE = 2500;
const DISCONNECTED =
  "Disconnected: Python is not answering. If a cell is running, wait for it. " +
  "If the kernel was restarted, run this cell again.";
const LOADING = "Preparing search by meaning. The first time, it downloads a model, which then reads every line.";

function render({ model, el }) {
  let waitingFor = null;
  let timer = null;
  // The newest keystroke or move of the slider that is not sent yet.
  let held = null;
  const send = (change) => {
    [waitingFor, held] = [Math.random(), null];
    const reason = change.search === "meaning" ? LOADING : DISCONNECTED;
    timer ??= setTimeout(() => view.stall(reason), PATIENCE);
    try {
      model.send({ change, ticket: waitingFor });
    } catch {
      view.stall(DISCONNECTED);
    }
  };
  // Python would answer every keystroke in turn, and fall behind. So while it works, only the last is
  // kept. After a stall, the awaited answer may never come.
  const ask = (change) => {
    if (held && streamOf(held) !== streamOf(change)) send(held);
    if (waitingFor !== null && streamOf(change) && !view.isStalled) held = change;
    else send(change);
  };
  const view = new View(el, model.get("drawing"), ask);
  const show = () => {
    const answer = model.get("answer");
    // A change made in Python has no ticket. It ends a stall, since the awaited message may be lost.
    const endsStall = view.isStalled && answer.ticket === null;
    if (waitingFor !== null && answer.ticket !== waitingFor && !endsStall) return;
    clearTimeout(timer);
    timer = waitingFor = null;
    if (held) send(held);
    else view.show(answer);
  };
  model.on("change:answer", show);
  // Jupyter reports that the connection changed, but not how, so send an empty change as a ping.
  model.on("comm_live_update", () => ask({}));
  show();
  return () => view.resizes.disconnect();
}

export default { render };
