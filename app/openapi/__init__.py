"""The OpenAPI document, in the current form and in those that CRMs import."""
