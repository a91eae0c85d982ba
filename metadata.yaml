metadataSpecVersion: "1.0"
data:
  name: Google Ads
  connectorType: source
  connectorSubtype: api
  definitionId: b548f922-9718-4cde-b728-22da0fac4d34
  dockerRepository: source-google-ads
  dockerImageTag: 0.4.0
  # This manual has no public address yet, so the link leads to Google's own.
  documentationUrl: https://developers.google.com/google-ads/api/docs/get-started/introduction
  githubIssueLabel: source-google-ads
  releaseStage: alpha
  supportLevel: community
  allowedHosts:
    hosts:
      - googleads.googleapis.com
      - oauth2.googleapis.com
  connectorBuildOptions:
    baseImage: airbyte/python-connector-base:4.1.0
  suggestedStreams:
    streams:
      - campaign
      - campaign_budget
      - campaign_criterion
      - ad_group
      - ad_group_ad
      - ad_group_criterion
      - customer
      - customer_performance
      - campaign_performance
      - ad_group_performance
  tags:
    - language:python
    - cdk:python
