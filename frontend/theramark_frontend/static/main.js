import "./actions.js";
import "./charts.js";
import "./estimate.js";
import "./picker.js";
import "./uploads.js";
import "./views.js";
