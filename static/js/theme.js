// Not deferred, so that the first paint has the chosen theme. The admin keeps its choice under the same key.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";
