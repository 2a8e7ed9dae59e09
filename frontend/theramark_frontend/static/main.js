import "./actions.js";
import "./charts.js";
import "./estimate.js";
import "./groups.js";
import "./picker.js";
import "./search.js";
import "./uploads.js";
import "./views.js";
