title: Lead capture
summary: Takes a visitor's details for your sales team.
icon: user-plus
question: Please contact me about pricing. I'm Sam Lee, sam@example.com.
url_example: https://crm.example.com/api/leads
url_help: Once the visitor approves, Callboard posts JSON here, with name, email and interest.
tool:
  name: save_lead
  description: Saves someone's name and email address, so that the sales team can get back to them.
  api_call: {method: POST}
  parameters:
    properties:
      name: {type: string, description: The person's name}
      email: {type: string, description: Their email address}
      interest: {type: string, description: What they want to buy or hear about}
    required: [name, email]
  examples: [Can someone from sales contact me?, I would like a quote]
agent:
  name: sales
  description: Takes a visitor's details for the sales team.
  instructions: You welcome visitors, and offer to have the sales team get back to them. Answer briefly.
  targets: [Get the name and email address of visitors who are interested]
  constraints: [Never quote a price]
