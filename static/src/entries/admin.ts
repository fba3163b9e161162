import "../admin/admin.css";
