"""The adaptive sampler: find where the answer lies, then draw there.

Every source is a function of a standard normal score. A search moves particles from the prior to
the target, and a mixture is fitted to them. The estimate then comes from fresh, independent,
weighted draws of that mixture, so a poor search costs time, and no accuracy that the weights hide.
"""
