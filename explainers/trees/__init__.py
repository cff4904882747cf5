"""A library-independent tree ensemble format, its converters, and the numba kernels that use it.

Terms used throughout the package:

column
    A column of the encoded matrix that the trees split on.
player
    The input feature, or group of features, from which a column is encoded.
bin, code
    An interval between consecutive split thresholds of a column, and its integer index.
margin
    The sum of the bias and the leaf values, before the link function.
"""
