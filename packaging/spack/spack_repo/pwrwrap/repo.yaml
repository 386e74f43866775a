repo:
  namespace: pwrwrap
  api: v2.0
