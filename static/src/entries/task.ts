import "../task/task.css";
import "../task/marks.css";
import { start } from "../task/main";

start();
