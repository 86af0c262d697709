"""Every router, and the path of each route."""

from fastapi.routing import APIRoute

from app.routes import (
    assets,
    campaign,
    campaigns,
    customers,
    effects,
    files,
    inference,
    model,
    monitoring,
    outcomes,
    portfolio,
    predict,
    probes,
    session,
)

ROUTERS = [
    module.router
    for module in (
        predict,
        files,
        campaign,
        campaigns,
        effects,
        portfolio,
        customers,
        outcomes,
        model,
        session,
        probes,
        monitoring,
        inference,
        assets,
    )
]
ROUTE_PATHS = [
    r.path_format for router in ROUTERS for r in router.routes if isinstance(r, APIRoute)
]
