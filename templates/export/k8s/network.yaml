# Nothing may connect to a pod, and a pod may not ask the cloud for its node's credentials.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ccl
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ccl
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    - to:
        - namespaceSelector: {}
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
        - ipBlock: { cidr: "::/0", except: ["fd00:ec2::/32", "fd20:ce::/32"] }
