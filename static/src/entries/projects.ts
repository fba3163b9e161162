import "../items/projects.css";

// A form that came back with errors is shown again in its dialog.
document.querySelector<HTMLDialogElement>("dialog[data-show]")?.showModal();
