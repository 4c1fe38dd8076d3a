"""Where `ops` binds Tensor's methods and operators. The stub beside this file lists them."""


class TensorMethods:
    __slots__ = ()
