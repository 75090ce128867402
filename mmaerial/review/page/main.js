// The review page. Each part starts listening before the entries and the list are put in motion.
import { data } from "page/data.js";
import { startDetails } from "page/details.js";
import { byId } from "page/dom.js";
import { startFilters } from "page/filters.js";
import { startFindList } from "page/find_list.js";
import { startHandOver } from "page/hand_over.js";
import { startHeader } from "page/header.js";
import { startJudging } from "page/judging.js";
import { startKeys } from "page/keys.js";
import { startMap } from "page/map.js";
import { startMarking } from "page/marking.js";
import { startOriginals } from "page/originals.js";
import { startPaging } from "page/paging.js";
import { showFirstUnseen, startPhotoList } from "page/photo_list.js";
import { queue, startQueue } from "page/queue.js";
import { startSaving } from "page/saving.js";
import { startSheets } from "page/sheets.js";
import { startStage } from "page/stage.js";
import { startSync } from "page/sync.js";
import { showPane } from "page/view.js";
import { startViewer } from "page/viewer.js";

startHeader();
startHandOver();
startFilters();
startFindList();
startPhotoList();
startStage();
startPaging();
startJudging();
startMarking();
startViewer();
startOriginals();
startDetails();
startSheets();
startKeys();

startSaving();
startMap();
startQueue();
if (!queue.rows.length) showFirstUnseen();
if (data.served) startSync();

for (const tab of byId("panes").children) tab.onclick = () => showPane(tab.value);
showPane("stage");
