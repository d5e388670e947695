title: Cloudinary
description: Uploads, finds and edits images and videos.
icon: photo
base_url: https://api.cloudinary.com/v1_1
setup:
  cloud_name: {label: Cloud name, help: Under Settings and then API Keys., aliases: [cloudinary_cloud_name]}
  api_key: {label: API key, aliases: [cloudinary_api_key]}
  api_secret: {label: API secret, secret: true, aliases: [cloudinary_api_secret]}
ignored: [params, return_base64]
auth:
  basic: {username: "${api_key}", password: "${api_secret}"}
errors:
  detail: body.error.message
  rules:
    - when: status == `420` || status == `429`
      message: Cloudinary's rate limit was reached.
      wait: headers."x-featureratelimit-reset"
    - {when: status == `401`, message: Cloudinary did not accept the API key and secret.}
commands:
  media_upload:
    description: Uploads the image or video at a URL to Cloudinary.
    request:
      method: POST
      url: /${cloud_name}/auto/upload
      # The signature in the body must not follow a redirect to another host.
      follow_redirects: false
      headers: {Content-Type: application/x-www-form-urlencoded}
    parameters:
      properties:
        file: {type: string, description: The file's URL, pattern: "^(https?|data):"}
        public_id: {type: string, description: The name to store it under}
        # Left to itself, Cloudinary would replace it.
        overwrite: {type: boolean, description: Whether to replace a file of the same name, default: false}
        upload_params:
          type: object
          x-name: ""
          additionalProperties: false
          properties:
            folder: {type: string}
            tags: {type: string, description: Separated by commas}
      required: [file]
    before: sign_for_cloudinary
    result_path: "{public_id: public_id, url: secure_url, width: width, height: height, kept_the_existing_file: existing}"
    timeout: 60
  media_edit:
    description: Gives the URL of a stored image with edits, such as resizing, cropping or an effect.
    request: {url: "/${cloud_name}/resources/image/upload/{public_id}"}
    parameters:
      properties:
        public_id: {type: string, description: The stored image's name}
        transformation:
          type: array
          description: The edits, in order
          minItems: 1
          items:
            type: object
            additionalProperties: false
            properties:
              width: {type: number}
              height: {type: number}
              crop: {enum: [scale, fit, limit, fill, pad, crop, thumb]}
              gravity: &word {type: string, pattern: "^[\\w:.-]+$"}
              effect: {<<: *word, description: "Such as sepia, grayscale or blur:300"}
              angle: {type: integer}
              radius: *word
              quality: *word
              fetch_format: *word
              aspect_ratio: *word
              background: *word
              opacity: {type: integer}
      required: [public_id, transformation]
    unsent: [transformation]
    after: link_cloudinary_edit
    result_path: "{public_id: public_id, url: edited_url}"
  media_search:
    description: Finds images and videos stored in Cloudinary.
    request: {method: POST, url: "/${cloud_name}/resources/search"}
    parameters:
      properties:
        expression: {type: string, description: "Words, or a filter such as tags=shoes"}
        max_results: {type: integer, minimum: 1, maximum: 50, default: 10}
        next_cursor: {type: string, description: From the page before}
      required: [expression]
    approval: read_only
    result_path: "{total: total_count, files: resources[].{public_id: public_id, url: secure_url}, next_cursor: next_cursor}"
