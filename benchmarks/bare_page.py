"""A minimal Streamlit page: a button that redraws one small chart."""

import plotly.graph_objects as go
import streamlit as st

run_count = st.session_state.get("run_count", 0) + 1
st.session_state["run_count"] = run_count
st.button("Next")
bars = go.Bar(x=["a", "b", "c"], y=[run_count, 2, 3])
st.plotly_chart(go.Figure(bars, {"title": str(run_count)}))
