blueprint:
  name: granaryd on a phone
  description: Tells of each alert, of a bin whose readings are overdue, and of a silent monitor.
  domain: automation
  input:
    status:
      name: The granary's Status sensor
      description: That of the device "Granary monitor", not of a bin.
      selector:
        entity:
          filter: { integration: mqtt, domain: sensor, device_class: enum }
    phone:
      name: The action that notifies
      description: Such as notify.mobile_app_my_phone
      selector:
        text:
    grace_s:
      name: How long the monitor may be offline
      default: 300
      selector:
        number: { min: 1, max: 86400, unit_of_measurement: s, mode: box }

mode: parallel
max: 100
variables:
  status: !input status

triggers:
  - { id: news, trigger: state, entity_id: !input status, attribute: notices }
  - trigger: state
    entity_id: !input status
    to: [unavailable, unknown]
    not_from: [unavailable, unknown]
  # The monitor may have died while Home Assistant was down, or still be dead.
  - { trigger: homeassistant, event: start }
  - { trigger: time_pattern, hours: /6 }

actions:
  - if:
      - { condition: trigger, id: news }
    then:
      - repeat:
          for_each: >
            {% set before = trigger.from_state and trigger.from_state.attributes.get('notices') %}
            {% set after = trigger.to_state and trigger.to_state.attributes.get('notices') %}
            {% set told = (before or []) | map(attribute='key') | list %}
            {{ (after or []) | rejectattr('key', 'in', told) | list }}
          sequence:
            - action: !input phone
              continue_on_error: true
              data:
                title: "{{ repeat.item.title }}"
                message: "{{ repeat.item.message }}"
    else:
      - wait_template: "{{ has_value(status) }}"
        timeout: !input grace_s
      - condition: "{{ not wait.completed }}"
      - action: !input phone
        data:
          title: "{{ device_attr(status, 'name') or 'granaryd' }}: offline"
          message: The monitor is offline or out of reach. Nothing is known of the grain.
