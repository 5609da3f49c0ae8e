repo:
  namespace: miniapp
