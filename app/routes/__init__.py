"""One module for each resource. Routes speak HTTP and hand over to `churn`."""

from app.routes import assets, campaign, files, inference, model, monitoring, predict, probes

ROUTERS = [
    module.router
    for module in (predict, files, campaign, model, probes, monitoring, inference, assets)
]
