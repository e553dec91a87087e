// Starts the screen for labelling words and documents.

import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { listenToKeys } from "./keyboard.js";
import { listenToPointer } from "./pointer.js";
import { remarksOf } from "./remarks.js";
import { Scheme } from "./scheme.js";
import { config, start } from "./start.js";

const session = start(new Scheme(config), Editor);
const { editor } = session;

listenToKeys({ editor, session, remarks: remarksOf(session) });
listenToPointer(editor);
byId("show-help").addEventListener("click", () => byId("help").showModal());
byId("help").addEventListener("close", () => editor.focus());
