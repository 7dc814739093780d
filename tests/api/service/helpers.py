"""A client that checks responses against their OpenAPI models, and shared request bodies."""

from fastapi.routing import iter_route_contexts

NPMI_URL = "/v1/npmi?a=dog&b=beach"
STS_BODY = {"items": [{"a": "A dog runs.", "b": "A dog sleeps."}]}


class ValidatingClient:
    """Asserts that each response is a 200 with the route's model and the expected content id."""

    def __init__(self, client, content_id):
        self._client, self._content_id = client, content_id
        self._response_models = {
            (route.path, *route.methods): getattr(route, "response_model", None)
            for route in iter_route_contexts(client.app.routes)
            if len(route.methods) == 1
        }

    def _send_request(self, method, route, **options):
        path = f"/v1/{route}"
        response = self._client.request(method, path, **options)
        assert response.status_code == 200, response.text
        model = self._response_models[path, method]
        validated = model.model_validate_json(response.content, strict=True)
        assert validated.content_id == self._content_id
        return response.json()

    def get(self, route, **parameters):
        return self._send_request("GET", route, params=parameters)

    def post_batch(self, route, items, **options):
        """Return the result for each of `items`."""
        return self._send_request("POST", route, json={"items": items, **options})["results"]

    def get_all_pages(self, route, **parameters):
        """Follow `next` to the last page, and return the items of all pages."""
        items, offset = [], 0
        while offset is not None:
            page = self.get(route, offset=offset, **parameters)
            items, offset = items + page["items"], page["next"]
        assert page["total"] == len(items)
        return items


def get_texts(items):
    return [item["text"] for item in items]
