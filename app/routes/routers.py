"""Every router, and the path of each route."""

from fastapi.routing import APIRoute

from app.routes import assets, campaign, files, inference, model, monitoring, predict, probes

ROUTERS = [
    module.router
    for module in (predict, files, campaign, model, probes, monitoring, inference, assets)
]
ROUTE_PATHS = [r.path for router in ROUTERS for r in router.routes if isinstance(r, APIRoute)]
