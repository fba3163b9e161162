import { keepLive } from "../runs/liveList";
import { listenForActions } from "../studies/actions";
import "../studies/study.css";

const study = document.getElementById("study");
if (study) listenForActions(keepLive(study));
