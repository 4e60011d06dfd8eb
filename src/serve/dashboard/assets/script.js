// Starts what every page does. All markup and all words come from the server.

import { goToEnd, makeRoomForComposer } from "./chat.js";
import { keepDrafts } from "./drafts.js";
import { postForms } from "./forms.js";
import { keepCurrent } from "./live.js";
import { guardPresses } from "./presses.js";
import { takeUploads } from "./uploads.js";

guardPresses();
keepDrafts();
takeUploads();
postForms();
keepCurrent();
makeRoomForComposer();
goToEnd();
