import "../editor/gallery.css";
