"""Every router, and the path of each route."""

from fastapi.routing import APIRoute

from app.routes import (
    assets,
    campaign,
    customers,
    files,
    inference,
    model,
    monitoring,
    predict,
    probes,
)

ROUTERS = [
    module.router
    for module in (
        predict,
        files,
        campaign,
        customers,
        model,
        probes,
        monitoring,
        inference,
        assets,
    )
]
ROUTE_PATHS = [
    r.path_format for router in ROUTERS for r in router.routes if isinstance(r, APIRoute)
]
