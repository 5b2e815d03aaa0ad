defaults: [ir_myriad, _self_]
loops: step
