// The view in a notebook, where Python gives every answer.
import { View } from "./view.js";

// Milliseconds without an answer before the view says so.
const PATIENCE = 2500;
const DISCONNECTED =
  "Disconnected: Python is not answering. If a cell is running, wait for it. " +
  "If the kernel was restarted, run this cell again.";
const LOADING = "Loading the model for search by meaning. The first time, it is downloaded.";

function render({ model, el }) {
  let waitingFor = null;
  let timer = null;
  const ask = (change) => {
    waitingFor = Math.random();
    const reason = change.search === "meaning" ? LOADING : DISCONNECTED;
    timer ??= setTimeout(() => view.stall(reason), PATIENCE);
    try {
      model.send({ change, ticket: waitingFor });
    } catch {
      view.stall(DISCONNECTED);
    }
  };
  const view = new View(el, model.get("drawing"), ask);
  const show = () => {
    const answer = model.get("answer");
    if (answer.ticket === waitingFor) waitingFor = null;
    clearTimeout(timer);
    timer = null;
    view.show(answer, waitingFor === null);
  };
  model.on("change:answer", show);
  // Jupyter reports that the connection changed, but not how, so send an empty change as a ping.
  model.on("comm_live_update", () => ask({}));
  show();
  return () => view.resizes.disconnect();
}

export default { render };
