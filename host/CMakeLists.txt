tandem_layer(tandem_host USES tandem_base)
