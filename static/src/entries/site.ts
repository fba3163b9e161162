// On every page: the design system, and the behaviour that templates ask for with attributes.
import "../styles/index.css";
import "../site/actions";
import "../site/menus";
import "../site/theme";
import "../site/times";
import "../site/unread";
