// Starts a labelling screen, whatever its editor: the session, its status, and the buttons that all share.

import { byId, onSingleClick } from "./dom.js";
import { Resumption } from "./new_label.js";
import { Status } from "./status.js";
import { Trouble } from "./trouble.js";

export const config = JSON.parse(byId("annotate-config").textContent);
const { Session } = await import(config.whole ? "./whole/session.js" : "./session.js");

export function start(scheme, Editor) {
  const views = [new Status(), new Trouble(), new Resumption(config)];
  const draw = () => views.forEach((view) => view.draw(session));
  const session = new Session(config, scheme, Editor, draw);
  onSingleClick(byId("save"), () => session.save());
  onSingleClick(byId("skip"), () => session.skip());
  onSingleClick(byId("unskip"), () => session.supply.bringBackSkipped());
  for (const id of ["undo", "go-back"]) {
    byId(id).addEventListener("click", () => {
      session.undo();
      session.editor.focus();
    });
  }
  addEventListener("beforeunload", (event) => {
    if (session.isBusy) event.preventDefault();
  });
  // A page brought back by the Back button holds sentences that have moved on since.
  addEventListener("pageshow", (event) => event.persisted && session.reload());
  session.start();
  return session;
}
