"""The reference for `whybench serve`: the same route built on shap, returning only numbers.

Run as `python shap_route.py MODEL DATA --port=N`.
"""

import sys

import numpy as np
import orjson
import pandas as pd
import shap
import uvicorn
import xgboost
from fastapi import FastAPI, Request, Response

BACKGROUND_ROW_COUNT = 100


def main(model_path: str, table_path: str, port_option: str) -> None:
    """Serve one row per request, with an explainer that is built once."""
    model = xgboost.Booster(model_file=model_path)
    model.set_param("nthread", "1")
    table = pd.read_parquet(table_path)
    features = list(table.columns)
    explainer = shap.TreeExplainer(model, table.head(BACKGROUND_ROW_COUNT).to_numpy())
    app = FastAPI()

    @app.post("/explain")
    async def explain_row(request: Request) -> Response:
        request_body = orjson.loads(await request.body())
        row = np.array([[request_body[feature] for feature in features]])
        shap_values = explainer.shap_values(row, check_additivity=False)[0].tolist()
        response_body = {
            "prediction": float(model.inplace_predict(row, validate_features=False)[0]),
            "contributions": dict(zip(features, shap_values, strict=True)),
        }
        return Response(orjson.dumps(response_body), media_type="application/json")

    port = int(port_option.removeprefix("--port="))
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
