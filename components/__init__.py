"""The Streamlit user interface. Imports point from shell to views to widgets to state."""
