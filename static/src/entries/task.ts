import "../task/task.css";
