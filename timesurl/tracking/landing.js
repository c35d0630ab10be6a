// Runs before MLflow's own code. Where a newer MLflow works otherwise, none of it has any effect.
function land(firstPage) {
  // A fresh browser would start in MLflow's mode for language models, which shows no runs, beside a chat panel.
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
  if (!location.hash) history.replaceState(null, "", firstPage);
  keepSavedViews();
}

// On opening a saved view, MLflow writes its search into the address, and it opens no view from an address
// that has a search. So reload, Back and a copied address would lose the view's columns and charts.
// We take the search out, let MLflow open the view, and put the search back, since the user may have edited it.
function keepSavedViews() {
  const SEARCH = ["searchFilter", "orderByKey", "orderByAsc", "startTime", "lifecycleFilter",
                  "modelVersionFilter", "datasetsFilter"];
  const { pushState, replaceState } = History.prototype;
  let shown = null; // the page and view that are open
  let waiting = null; // the address to put back

  function address() {
    const [page, ...rest] = location.hash.split("?");
    const query = new URLSearchParams(rest.join("?"));
    const key = query.get("viewStateShareKey");
    return { page, query, view: key && `${page} ${key}`, hasSearch: SEARCH.some((name) => query.has(name)) };
  }

  function arrive() {
    const { page, query, view, hasSearch } = address();
    waiting = null;
    if (view && view !== shown && hasSearch) {
      waiting = location.hash;
      SEARCH.forEach((name) => query.delete(name));
      replaceState.call(history, history.state, "", `${page}?${query}`);
    }
    shown = view;
  }

  history.pushState = (...given) => {
    pushState.apply(history, given);
    waiting = null;
    shown = address().view;
  };
  history.replaceState = (...given) => {
    replaceState.apply(history, given);
    const { view, hasSearch } = address();
    if (waiting && view === shown && hasSearch) {
      const wanted = waiting;
      waiting = null;
      if (wanted !== location.hash) setTimeout(() => location.replace(wanted));
    }
    shown = view;
  };
  addEventListener("popstate", arrive);
  arrive();
}
